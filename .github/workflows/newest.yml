# An early warning: do the lessons still work on today's libraries, recorded and with a live model?
name: Newest libraries

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    defaults:
      run:
        shell: bash -el {0} # a login shell, which activates the environment
    env:
      OLLAMA_HOST: 127.0.0.1:11434
      OLLAMA_NO_CLOUD: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: course
          create-args: --channel conda-forge python=3.13 pip ollama=*=cpu*
      - name: Turn each pin into a lower bound, and install the newest libraries
        run: |
          sed -i -E 's/^( +"+[A-Za-z][^"= ]*)==/\1>=/' pyproject.toml
          python -m pip install uv
          uv pip install --python "$(command -v python)" --editable ".[lab,test]"
      - name: Run the recorded tests
        id: recorded
        run: pytest -n 2
      - name: Download the reference model
        id: model
        if: ${{ !cancelled() && steps.recorded.outcome != 'skipped' }} # also when a recorded test failed
        run: course pull local --yes
      - name: Run every lesson on the embedded model
        if: ${{ !cancelled() && steps.model.outcome == 'success' }}
        run: pytest --live
        env:
          COURSE_MODEL: local
      - name: Start Ollama
        id: ollama
        if: ${{ !cancelled() && steps.model.outcome == 'success' }}
        run: |
          nohup ollama serve > "$RUNNER_TEMP/ollama.log" 2>&1 &
          curl --silent --show-error --fail --retry 30 --retry-delay 2 --retry-connrefused "http://$OLLAMA_HOST/api/version"
      - name: Run the steady cases on Ollama
        if: ${{ !cancelled() && steps.ollama.outcome == 'success' }}
        run: course engine stop && course pull small --yes && pytest --live tests/test_live_model.py
        env:
          COURSE_MODEL: ollama:course-smollm3
      - name: Show the end of Ollama's log
        if: failure() && steps.ollama.outcome != 'skipped'
        run: tail -n 50 "$RUNNER_TEMP/ollama.log"
