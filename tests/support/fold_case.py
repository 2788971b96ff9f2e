"""fold_case.py BACKING MOUNT: shows BACKING at MOUNT, and finds names there whatever their case, as a Mac does."""
import os
import sys

from fusepy import FUSE, Operations, fuse_get_context

BACKING, MOUNT = sys.argv[1:]
STAT_FIELDS = "st_mode st_ino st_nlink st_uid st_gid st_size st_blocks".split()


def behind(path):
    place = BACKING
    for name in path.strip("/").split("/"):
        listed = os.listdir(place) if os.path.isdir(place) else []
        place = os.path.join(place, {own.lower(): own for own in listed}.get(name.lower(), name))
    return place


def hand_to_caller(place):
    os.lchown(place, *fuse_get_context()[:2])


class FoldCase(Operations):
    use_ns = True

    def getattr(self, path, handle=None):
        found = os.lstat(behind(path))
        times = {f"st_{kind}": getattr(found, f"st_{kind}_ns") for kind in ("atime", "mtime", "ctime")}
        return times | {field: getattr(found, field) for field in STAT_FIELDS}

    def readdir(self, path, handle):
        return os.listdir(behind(path))

    def mkdir(self, path, mode):
        os.mkdir(behind(path), mode)
        hand_to_caller(behind(path))

    def create(self, path, mode, info=None):
        handle = os.open(behind(path), os.O_CREAT | os.O_RDWR, mode)
        hand_to_caller(behind(path))
        return handle

    def open(self, path, flags):
        return os.open(behind(path), flags)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)

    def truncate(self, path, size, handle=None):
        os.truncate(behind(path), size)

    def chmod(self, path, mode):
        os.chmod(behind(path), mode)

    def rename(self, old, new):
        os.rename(behind(old), behind(new))

    def unlink(self, path):
        os.unlink(behind(path))

    def rmdir(self, path):
        os.rmdir(behind(path))

    def utimens(self, path, times=None):
        """Like a share that all may write and only its owner may stamp."""
        raise PermissionError(1, "not the owner of the mount")


NO_CACHES = dict(entry_timeout=0, negative_timeout=0, attr_timeout=0)
FUSE(FoldCase(), MOUNT, allow_other=True, use_ino=True, hard_remove=True, nothreads=True, **NO_CACHES)
