"""The routes, a module for each subject. Its `api` router serves JSON or CSV, and its `pages` router HTML.

A form's handler redirects to a page, so that reloading repeats nothing.
"""
