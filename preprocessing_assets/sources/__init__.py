"""From archived files to rows of T_Source."""
