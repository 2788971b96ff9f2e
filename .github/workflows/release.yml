name: Release

# A tag such as v1.2.3 makes a draft release. A run by hand only builds the archives.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: .ci/release/build dist
      - name: Install the archive, and undo a delete with it
        run: |
          export HOME="$RUNNER_TEMP/home"
          export PATH="$HOME/.local/bin:$PATH"
          mkdir "$HOME"
          (cd dist && shasum -a 256 doover-*.tar.gz >SHA256SUMS)
          sh .ci/release/install.sh --from dist
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            test "$(doover --version)" = "doover ${GITHUB_REF_NAME#v}"
          fi
          cd "$HOME"
          doover init
          doover doctor
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/doover-*.tar.gz
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Add the sums, the install script and the formula
        run: |
          homepage=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          .ci/release/finish dist "$homepage/releases/download/$GITHUB_REF_NAME" "$homepage"
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { section++; next } section == 1' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
