name: Stand-in for actions/upload-code-coverage
description: Prints what it was asked to upload.
inputs:
  file: {description: Report, required: true}
  language: {description: Language, required: true}
  label: {description: Label, required: true}
  fail-on-error: {description: Unused}
  wait-for-processing-timeout: {description: Unused}
  token: {description: Token}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FILE: ${{ inputs.file }}
        NAME: ${{ inputs.language }} ${{ inputs.label }}
        TOKEN: ${{ inputs.token }}
      run: test -n "$TOKEN" && echo "uploaded $NAME $(cat "$FILE")"
