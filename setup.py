"""Hands the metadata in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

here = Path(__file__).parent
config = ConfigParser(default_section="")  # so that [extras] inherits nothing
config.read(here / "settings.ini", encoding="utf-8")
package = config["DEFAULT"]

setup(
    **{key: package[key] for key in ("name", "version", "description", "author", "license")},
    keywords=package["keywords"].split(),
    long_description=(here / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=f">={package['min_python']}",
    packages=find_packages(include=["shm_nb", "shm_nb.*"]),
    package_data={"shm_nb": ["py.typed"]},
    install_requires=package["requirements"].split(),
    extras_require={name: needs.split() for name, needs in config["extras"].items()},
    entry_points={"console_scripts": package["console_scripts"].split()},
)
