"""What plugins subclass and are handed. They import it through `drasrl_bench.api`."""
