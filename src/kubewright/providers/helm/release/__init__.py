"""A release that the real Helm installs and keeps. Its objects are planned, and guarded, like a Chart's."""
