"""Fields with a box and a class for each grain: YOLO, LabelMe, COCO and GeoJSON.

The way in is `reading.read_annotated`.
"""
