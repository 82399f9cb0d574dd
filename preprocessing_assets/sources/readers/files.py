"""List a batch's files, and tell their source type from their folders."""

import os
import re
from bisect import bisect_left
from pathlib import Path

from resources.source_types import SourceType

DOCUMENT_SUFFIXES = frozenset({".pdf", ".docx", ".txt", ".md", ".markdown", ".html", ".htm"})
_CLUTTER = re.compile(
    r"\.ds_store|(?:eh)?thumbs\.db|desktop\.ini|__macosx|\._.*|~\$.*|\.~lock\..*#|icon\r|\.directory|\.localized"
    r"|\.spotlight-v100|\.fseventsd|\.trash(?:es|-\d+)|\$recycle\.bin|@eadir|\.git(?:keep)?|.*:zone\.identifier"
    r"|_success|\..*\.crc",  # Spark writes these beside its tables
    re.I,
)
_PAPERS = "papers?|arxiv|venues?|论文|論文"  # their lists go to the catalogue, and their full texts are documents
_FOLDER_NAMES: dict[SourceType, str] = {
    "twitter": "twitter|tweets?|推特|推文",
    "facebook": "facebook|脸书|臉書|脸谱|臉譜|面书|面書",
    "weibo": "(?:sina[ _-]?)?weibo|(?:新浪)?微博",
    "telegram": "telegram|电报|電報",
    "xiaohongshu": "xiaohongshu|xhs|rednote|小红书|小紅書",
    "wechat": "wechat|weixin|微信|公众号|公眾號",
    "news": "news|新闻|新聞",
    "website": "websites?|webpages?|网站|網站|网页|網頁",
    "wiki": "wiki(?:s|pedia)?|维基|維基|百科",
    "document": f"documents?|文档|文檔|文件(?![夹夾])|文献|文獻|{_PAPERS}",
}
# "News_Daily", "news2024" and "新闻数据" are news; "newsletter" is not.
_FOLDERS = {kind: re.compile(f"(?:{names})(?!(?<=[a-z])[a-z])", re.I) for kind, names in _FOLDER_NAMES.items()}
PAPER_FOLDER = re.compile(_PAPERS, re.I)
_X_POSTS = r"(?:tweets?|community-tweet)(?:-part\d+)?\.js"
# A file that marks an export, and the files beside or below it that are passed over.
_EXPORTS = [
    (re.compile(rf"(?<![^/]){marker}$"), re.compile(others))
    for marker, others in (
        (r"tweets?\.js", rf"(?!{_X_POSTS}$)[\w-]+\.js|README\.txt|\w+_media/.*"),
        (r"data/tweets?\.js", r"Your archive\.html|assets/.*"),
        (r"result\.json", r"(?:.*/)?(?:stickers|profile_pictures)/.*|.*_thumb(?: \(\d+\))?\.jpg"),
    )
]


def batch_files(root: Path) -> list[str]:
    """The batch's files as sorted relative paths, less the clutter of operating systems.

    A link to a folder is never entered: if it leads out it is listed as a file, and otherwise its files are listed
    where they really are.
    """
    files, folders = [], [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                path = folder + entry.name
                if _CLUTTER.fullmatch(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path + "/")
                elif not entry.is_symlink() or leads_out(root, path) or entry.is_file():
                    files.append(path)
    return sorted(files)


def leads_out(root: Path, file: str) -> bool:
    """Whether the path leaves the batch, or is a link to nothing."""
    path = root / file
    is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
    return not is_inside or (path.is_symlink() and not path.exists())


def source_folders(file: str) -> list[tuple[SourceType, str]]:
    """The folders above the file that name a source type, innermost first.

    A name with no suffix comes last, since the `news` of twitter-city/news is more likely a topic.
    """
    named = [
        (match.end() == len(folder), source_type, folder)
        for folder in reversed(file.split("/")[:-1])
        for source_type, names in _FOLDERS.items()
        if (match := names.match(folder))
    ]
    return [(source_type, folder) for _, source_type, folder in sorted(named, key=lambda found: found[0])]


def other_parts_of_exports(files: list[str]) -> set[str]:
    """The files of X's and Telegram's exports that hold no posts: private messages, settings, icons, thumbnails.

    `files` is sorted.
    """
    parts = set()
    for file in files:
        for marker, others in _EXPORTS:
            if found := marker.search(file):
                folder = file[: found.start()]
                below = files[bisect_left(files, folder) : bisect_left(files, f"{folder}\U0010ffff")]
                parts |= {other for other in below if others.fullmatch(other, len(folder))}
    return parts


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.fullmatch(name))
