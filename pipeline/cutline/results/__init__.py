"""The records that ``status``, ``run`` and ``analyze`` return."""
