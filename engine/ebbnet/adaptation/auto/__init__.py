"""The mode `auto`: several memories for each table, weighed by how well they predict."""
