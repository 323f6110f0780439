"""The `fastmvc` command."""
