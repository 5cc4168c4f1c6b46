"""pip installs pansr_core and the `pansr` command. colcon builds the node from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="pansr_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["pansr_core*"]),
    package_data={
        "pansr_core.checkpoints": ["lite.safetensors"],
        "pansr_core.inference": ["probe.jpg"],
    },
    install_requires=[
        "huggingface_hub>=0.23",
        "numpy>=1.23",
        "opencv-python-headless>=4.6",
        "pillow>=9.4",
        "pydantic>=2.5",
        "pyyaml>=5.4",
        "rich>=13",
        "safetensors>=0.4",
        "scipy>=1.10",
        "timm>=1.0.9",
        "torch>=2.5",
        "torchvision>=0.20",
        "typer>=0.12",
    ],
    extras_require={
        "onnx": ["onnxruntime>=1.17"],
        "export": ["onnx", "onnxruntime>=1.17", "onnxscript"],
        "dev": ["hypothesis", "mypy", "pytest>=7", "ruff", "types-PyYAML"],
    },
    entry_points={"console_scripts": ["pansr = pansr_core.cli.main:main"]},
)
