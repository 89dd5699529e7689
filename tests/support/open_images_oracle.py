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
        own | {"category_id": above} for own in objects for child, above in links if child == own["category_id"]
    ]
    if absent is not None:
        verified = present | absent | {(own["image_id"], own["category_id"]) for own in objects}
        verified |= {(image, above) for image, label in present for child, above in links if child == label}
        verified |= {(image, child) for image, label in absent for child, above in links if above == label}
        results = [own for own in results if (own["image_id"], own["category_id"]) in verified]
    results = [own for own in results if min(own["bbox"][2:]) > 0 and own["score"] > -10]

    aps = {}
    for label in {own["category_id"] for own in objects}:
        targets, found = ([own for own in side if own["category_id"] == label] for side in (objects, results))
        if to_find := sum(group_weight if own["iscrowd"] else 1 for own in targets):
            hits = list(_hits(targets, sorted(found, key=lambda own: -own["score"]), iou, group_weight))
            precisions = [sum(hits[: rank + 1]) / (rank + 1) for rank in range(len(hits))]
            aps[label] = sum(max(precisions[rank:]) for rank, hit in enumerate(hits) if hit) / to_find
    return aps


def _hits(targets, ranked, iou, group_weight):
    taken = set()
    for found in ranked:
        single, group = (_best(found, targets, of_groups, iou) for of_groups in (False, True))
        if single is not None and single not in taken:
            taken.add(single)
            yield True
        elif group is None:
            yield False
        elif group not in taken and group_weight and found["score"] > 0:
            taken.add(group)
            yield True


def _best(found, targets, of_groups, least):
    overlaps = {
        at: _overlap(corners(found["bbox"]), corners(own["bbox"]), of_groups)
        for at, own in enumerate(targets)
        if own["image_id"] == found["image_id"] and own["iscrowd"] == of_groups
    }
    best = max(overlaps, key=overlaps.get, default=None)
    return best if best is not None and overlaps[best] >= least else None


def _overlap(found, target, is_group):
    def area(left, top, right, bottom):
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*map(max, found[:2], target[:2]), *map(min, found[2:], target[2:]))
    return shared / (area(*found) if is_group else area(*found) + area(*target) - shared)
