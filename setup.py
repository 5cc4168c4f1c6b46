"""pip installs pansr_core and the `pansr` command. colcon builds the node from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))


class BuildWithResources(build_py):
    """Puts the message definitions and the recipes into the wheel."""

    def run(self) -> None:
        super().run()
        for folder in ("msg", "config/train"):
            self.copy_tree(folder, str(Path(self.build_lib, "pansr_core", "share", folder)))


setup(
    name="pansr_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["pansr_core*"]),
    package_data={"": ["*.safetensors", "*.jpg", "*.html", "*.js", "*.css"]},
    install_requires=[
        # Earlier ones pass on H.265 frames that rest on a lost one as whole.
        "av>=16.0.1",
        "huggingface_hub>=0.23",
        "jinja2>=3",
        "mcap>=1.2",
        "numpy>=1.24",
        "opencv-python-headless>=4.6",
        # torch brings a setuptools that fails, in colcon's build, on Ubuntu 22.04's packaging.
        "packaging>=24.2",
        "pillow>=10",
        "pillow-heif>=0.16",
        "plotly>=7",
        "pydantic>=2.5.3",
        "pyyaml>=5.4",
        "rich>=13.8",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.10",
        "timm>=1.0.9",
        "torch>=2.5",
        "torchvision>=0.20",
        # Earlier ones let nan through a range check.
        "typer>=0.29",
        "zstandard>=0.20",
    ],
    extras_require={
        "onnx": ["onnxruntime>=1.17"],
        "export": ["onnx", "onnxruntime>=1.17", "onnxscript"],
        "train": ["pycocotools>=2.0.7", "tensorboard"],
        "label": ["pycocotools>=2.0.7", "transformers>=4.56"],
        "dev": [
            "hypothesis",
            "import-linter>=2.1",
            "mypy",
            "playwright",
            "pytest>=7",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
            "types-PyYAML",
        ],
    },
    cmdclass={"build_py": BuildWithResources},
    entry_points={"console_scripts": ["pansr = pansr_core.cli.main:main"]},
)
