"""The home of the dashboard, which reads the published history. It has no pages yet."""
