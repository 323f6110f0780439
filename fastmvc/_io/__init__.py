"""Reading views, labels and sample IDs from the files that users have.

`sources` hands each path to the reader of its format, which records what it sees in a `Found`.
`orientation` and `samples` settle what only a comparison of files can tell, and `read` lines the
rows up. Roles follow from structure; how numbers look may only stop a read, in `ambiguous`.
"""
