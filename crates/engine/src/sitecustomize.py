"""Makes Python import the project from one side's tree during `evidence compare`.

An editable install points at the working tree, wherever a program starts. Python runs this file
at start-up, after such installs have registered themselves. It turns every import that would come
from the working tree to the same place in the side's own tree. On the new side the two trees are
one, and it takes the same steps, so that both sides pay the same cost.

It uses only modules that Python has already loaded, since any other would be missing from the
measured program's own imports.
"""

import _frozen_importlib_external as machinery
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any, Optional

    FindSpec = Callable[..., Optional[ModuleSpec]]

# evidence fills in the tops of the two trees.
WORKING_TREE = "%WORKING_TREE%"
OWN_TREE = "%OWN_TREE%"

PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def holds_links(folder: str) -> bool:
    """Whether an installer may have linked the project's files into this folder."""
    name = os.path.basename(folder)
    return name in PACKAGE_FOLDERS or name.startswith("__editable__.")


def is_installed(path: str) -> bool:
    """Whether the path belongs to Python or its packages, which may lie inside the working tree."""
    prefixes = [it for it in (sys.prefix, sys.base_prefix) if not is_inside(WORKING_TREE, it)]
    if any(is_inside(path, prefix) for prefix in prefixes):
        return True
    below_tree = path[len(WORKING_TREE) :] if is_inside(path, WORKING_TREE) else path
    return any(holds_links(part) for part in below_tree.split(os.sep))


def in_own_tree(path: str) -> "Optional[str]":
    """This side's counterpart of a path in the working tree, and None for any other path."""
    if not os.path.isabs(path):
        return None
    path = os.path.normpath(path)
    if is_inside(path, OWN_TREE) and not is_installed(path):
        return path
    if not is_inside(path, WORKING_TREE) and not is_installed(path):
        path = os.path.realpath(path)
    if is_inside(path, WORKING_TREE) and not is_installed(path):
        return OWN_TREE + path[len(WORKING_TREE) :]
    return None


def usual_finder(folder: str) -> "Any":
    for hook in sys.path_hooks:
        if hook is not path_hook:
            try:
                return hook(folder)
            except ImportError:
                pass
    # With no loaders, it finds nothing in a folder that this side lacks.
    return machinery.FileFinder(folder)


def path_hook(entry: str) -> "Any":
    """Serves entries of `sys.path` and of packages' `__path__`, such as a .pth file adds."""
    own = in_own_tree(entry)
    if own is not None:
        finder = usual_finder(own)
        # Python also offers its script to the hooks, and runs it as a package if one accepts it.
        if isinstance(finder, machinery.FileFinder) and os.path.isfile(entry):
            raise ImportError(entry)
        return finder
    if not holds_links(entry) or not os.path.isabs(entry):
        raise ImportError(entry)
    finder = usual_finder(entry)
    find_spec = redirecting(finder.find_spec, os.path.realpath)

    def find_installed(name: str, target: object = None) -> "Optional[ModuleSpec]":
        spec = find_spec(name, target)
        if spec is not None and is_inside(spec.origin or "", entry):
            # The finder has just listed the folder, which saves listing it again.
            refuse_copy_of_working_tree(name, entry, getattr(finder, "_path_cache", ()))
        return spec

    finder.find_spec = find_installed
    return finder


def source_folder(metadata: str) -> str:
    """The folder that a package was installed from without `-e`, or an empty string."""
    try:
        with open(os.path.join(metadata, "direct_url.json"), "rb") as file:
            text = b"".join(file.read().split())
    except OSError:
        return ""
    if b'"dir_info"' not in text or b'"editable":true' in text:
        return ""
    start, *escapes = text.partition(b'"file://')[2].partition(b'"')[0].split(b"%")
    return os.fsdecode(start + b"".join(bytes([int(it[:2], 16)]) + it[2:] for it in escapes))


def refuse_copy_of_working_tree(name: str, folder: str, listing: "Sequence[str]") -> None:
    """After `pip install .`, both sides would run the one installed copy."""
    for entry in listing:
        if entry.endswith(".dist-info") and entry.lower().startswith(name.lower() + "-"):
            source = source_folder(os.path.join(folder, entry))
            if is_inside(source, WORKING_TREE) and OWN_TREE != WORKING_TREE:
                # An ImportError could be taken for a missing optional package.
                raise SystemExit(
                    f"evidence: `{name}` is an installed copy of the working tree, so both sides "
                    "would run the same code; install it with `pip install -e`"
                )


def redirect(spec: "ModuleSpec", resolve: "Callable[[str], str]") -> "Optional[ModuleSpec]":
    """The same module in this side's tree, or None if that does not have it."""
    if not spec.has_location or spec.origin is None:
        if isinstance(spec.submodule_search_locations, list):
            folders = spec.submodule_search_locations
            own = [in_own_tree(folder) for folder in folders]
            if own and not any(it is None or os.path.isdir(it) for it in own):
                return None
            folders[:] = [own[index] or folder for index, folder in enumerate(folders)]
        return spec
    origin = in_own_tree(resolve(spec.origin))
    if origin is None:
        return spec
    # It is looked up by name, since a module may have become a package or the other way round.
    folder, name = os.path.split(origin)
    name = name.partition(".")[0]
    if name == "__init__":
        folder, name = os.path.split(folder)
    found = usual_finder(folder).find_spec(name) if folder != os.path.dirname(OWN_TREE) else None
    if found is not None and found.origin is not None:
        origin = found.origin
    if not os.path.isfile(origin):
        return None
    return spec if origin == spec.origin else machinery.spec_from_file_location(spec.name, origin)


def redirecting(find_spec: "FindSpec", resolve: "Callable[[str], str]") -> "FindSpec":
    def find_in_own_tree(*arguments: object, **options: object) -> "Optional[ModuleSpec]":
        spec = find_spec(*arguments, **options)
        return None if spec is None else redirect(spec, resolve)

    return find_in_own_tree


class HookWatcher:
    """Finds nothing itself. Before each import it wraps the import hooks that are new."""

    def __init__(self) -> None:
        self.seen: list[object] = [self, machinery.PathFinder]

    def find_spec(self, name: str, path: "Optional[Sequence[str]]", target: object = None) -> None:
        finders: list[Any] = sys.meta_path
        for finder in finders:
            if finder in self.seen:
                continue
            self.seen.append(finder)
            is_pythons_own = getattr(finder, "__module__", "") == "_frozen_importlib"
            if not is_pythons_own and hasattr(finder, "find_spec") and hasattr(finder, "__dict__"):
                finder.find_spec = redirecting(finder.find_spec, os.path.abspath)


def run_the_hidden_sitecustomize() -> None:
    """Python imports only the first module of this name, and the system may have one too."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)


sys.path_hooks.insert(0, path_hook)
for cached in list(sys.path_importer_cache):
    if holds_links(cached) or not is_installed(cached):
        del sys.path_importer_cache[cached]
sys.meta_path.insert(0, HookWatcher())
run_the_hidden_sitecustomize()
