"""Drops from the caches that outlive a run whatever their own tools would wrongly accept."""
