"""The dashboard and the HTML report, both drawn from the published history."""
