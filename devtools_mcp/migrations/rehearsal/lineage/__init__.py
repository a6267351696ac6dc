"""Where the executed statements took each table's and column's values.

This says only where values may be; loss.py checks that they are. So a statement that is not understood
moves nothing, and what it really moved counts as lost.
"""
