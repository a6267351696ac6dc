"""Confinement of project code: one policy, enforced by one of several backends."""
