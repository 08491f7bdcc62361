"""Signed distances between shapes, compiled. Nothing here keeps scratch data, so threads may share it all.

coal is the reference in the tests. It holds the interpreter's lock while it takes in a mesh, gives no depth
for a concave one, and refuses a hull with over 255 edges at a vertex.
"""
