"""Takes the sizes that annotations lack from the image files."""

from dataclasses import replace

import numpy as np

from detbench.base.image_headers import sizes_as_shown
from detbench.base.processes import map_in_processes
from detbench.schema.catalogs import Images

FILES_A_JOB = 100
FILES_A_SECOND = 25_000


def with_header_sizes(images: Images) -> Images:
    """Fills in unknown sizes from the image files."""
    if images.files is None:
        return images
    sizes = images.known_sizes().copy()
    unsized = [image for image in np.flatnonzero(np.isnan(sizes[:, 0])).tolist() if images.files[image]]
    files = [str(images.files[image]) for image in unsized]
    jobs = [files[start : start + FILES_A_JOB] for start in range(0, len(files), FILES_A_JOB)]
    sizes_by_job = map_in_processes(sizes_as_shown, jobs, len(files) / FILES_A_SECOND)
    sizes[unsized] = np.reshape([size for job_sizes in sizes_by_job for size in job_sizes], (-1, 2))
    return replace(images, sizes=sizes)
