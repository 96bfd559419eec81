name: Stand-in for actions/cache
description: Restores a folder, and saves it when the job has succeeded. As on GitHub, a run that an issue or another workflow started only restores.
inputs:
  path: {description: Folder, required: true}
  key: {description: Key, required: true}
  restore-keys: {description: Prefixes, default: ""}
runs:
  using: node20
  main: cache.js
  post: cache.js
  post-if: success()
