"""The commonest messages of glibc, GCC and ld, back from other languages into English."""

from __future__ import annotations

import re

_PHRASES = {
    "cannot open shared object file": (
        "无法打开共享对象文件",
        "无法打开共享目标文件",
        "共有オブジェクトファイルを開けません",
        "невозможно открыть разделяемый объектный файл",
        "Kann die Shared-Object-Datei nicht öffnen",
        "Ne peut ouvrir le fichier d'objet partagé",
        "no se puede abrir el fichero del objeto compartido",
    ),
    "No such file or directory": ("没有那个文件或目录", "Datei oder Verzeichnis nicht gefunden"),
    "cannot find -l": ("找不到 -l", "невозможно найти -l", "ne peut pas trouver -l", "no se puede encontrar -l"),
    "undefined reference to": ("référence indéfinie vers",),
}


# As it is, and as a log in Latin-1 holds it.
_ENGLISH = {
    spelling: english
    for english, translations in _PHRASES.items()
    for translation in translations
    for spelling in (translation, translation.encode("latin-1", "backslashreplace").decode("utf-8", "surrogateescape"))
}


def in_english(text: str) -> str:
    for translation, english in _ENGLISH.items():
        text = text.replace(translation, english)
    return re.sub(r"对('[^'\n]{1,2000}')未定义的引用", r"undefined reference to \1", text)
