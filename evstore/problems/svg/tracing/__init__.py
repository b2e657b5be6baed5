"""Turn a picture into a stack of flat or graded shapes.

`subjects` decides what kind of picture it is, and cleans or repaints it. `segments` gives each point a paint:
in a drawing, `areas` finds the smooth parts, `fields` and `inks` colour them and the lines between, and
`unmix` and `cells` place the edges. `shapes` stacks the regions, and outlines each with a few segments.
"""
