"""Whom each device talked to in each hour. It is kept in files beside the database.

A file is written whole and deleted whole. In the database, the same rows would wear the disk about
ten times as much, with their indexes, their log and their erasure.
"""
