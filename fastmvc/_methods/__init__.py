"""The three methods: what each remembers of a view, and how it gets from there to labels."""
