"""Account matching: decides which organisation a registrant belongs to.

`matcher` finds their record on `companies`. `resolver` builds on it, and joins colleagues who gave
only a name or only a domain. Both are pure. They look things up in the two SQLite indexes of a
`directory`, which are caches of streams.
"""
