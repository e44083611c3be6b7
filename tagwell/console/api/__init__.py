"""The route handlers of the JSON API, in one file for each subject.

A handler's name is its OpenAPI operation id and the name of its CSV file, and its docstring is
its summary in the API's docs.
"""
