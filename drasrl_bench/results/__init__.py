"""Result files and what is made of them: statistics, tables, figures and the report."""
