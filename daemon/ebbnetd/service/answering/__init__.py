"""Queries and control requests, from their arrival to their replies."""
