"""The Open Images rules as plain loops over COCO records."""

from scenes import corners


def node(label, *children):
    return {"LabelName": label, "Subcategory": list(children)}


def places(parent, path=()):
    """(class, its ancestors there) for each place in the hierarchy."""
    for child in parent.get("Subcategory", ()):
        yield child["LabelName"], path
        yield from places(child, (*path, child["LabelName"]))


def open_images_aps(objects, results, present, absent, hierarchy=None, iou=0.5, group_weight=1):
    """The AP of each class that has objects. Labels are sets of (image, class); `absent` is None if there are none."""
    links = sorted({(child, above) for child, path in places(hierarchy or {}) for above in path})
    objects = objects + [
        record | {"category_id": above}
        for record in objects
        for child, above in links
        if child == record["category_id"]
    ]
    if absent is not None:
        verified = present | absent | {(record["image_id"], record["category_id"]) for record in objects}
        verified |= {(image, above) for image, label in present for child, above in links if child == label}
        verified |= {(image, child) for image, label in absent for child, above in links if above == label}
        results = [record for record in results if (record["image_id"], record["category_id"]) in verified]
    results = [record for record in results if min(record["bbox"][2:]) > 0 and record["score"] > -10]

    aps = {}
    for label in {record["category_id"] for record in objects}:
        targets = [record for record in objects if record["category_id"] == label]
        detections = [record for record in results if record["category_id"] == label]
        if object_count := sum(group_weight if target["iscrowd"] else 1 for target in targets):
            ranked = sorted(detections, key=lambda record: -record["score"])
            is_tp = list(_tp_flags(targets, ranked, iou, group_weight))
            precisions = [sum(is_tp[: rank + 1]) / (rank + 1) for rank in range(len(is_tp))]
            aps[label] = sum(max(precisions[rank:]) for rank, tp in enumerate(is_tp) if tp) / object_count
    return aps


def _tp_flags(targets, ranked, iou, group_weight):
    """True for a TP and False for an FP. An ignored detection gives neither."""
    taken = set()
    for detection in ranked:
        single, group = (_best(detection, targets, of_groups, iou) for of_groups in (False, True))
        if single is not None and single not in taken:
            taken.add(single)
            yield True
        elif group is None:
            yield False
        elif group not in taken and group_weight and detection["score"] > 0:
            taken.add(group)
            yield True


def _best(detection, targets, of_groups, least):
    overlaps = {
        index: _overlap(corners(detection["bbox"]), corners(target["bbox"]), of_groups)
        for index, target in enumerate(targets)
        if target["image_id"] == detection["image_id"] and target["iscrowd"] == of_groups
    }
    best = max(overlaps, key=overlaps.get, default=None)
    return best if best is not None and overlaps[best] >= least else None


def _overlap(detection, target, is_group):
    def area(left, top, right, bottom):
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*map(max, detection[:2], target[:2]), *map(min, detection[2:], target[2:]))
    return shared / (area(*detection) if is_group else area(*detection) + area(*target) - shared)
