"""Files of demonstrations, one module a kind. Each gives episodes as written, before any check against spaces."""
