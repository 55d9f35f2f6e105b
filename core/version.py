"""The release. blender_manifest.toml must name the same one."""

VERSION = "0.3.0"
