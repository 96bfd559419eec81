.PHONY: e2e lint-action

e2e: ## Run compiled workflows under act, with the real engines; RUN=pattern picks tests
	scripts/tools.sh act bubblewrap docker.io engines node
	scripts/github-schemas.sh
	go test -tags e2e -count=1 -v -timeout 10m -run '$(RUN)' ./pkg/e2e

lint: lint-action

lint-action: ## Check action.yml with zizmor, and the scripts with ShellCheck
	scripts/tools.sh shellcheck zizmor
	shellcheck scripts/*.sh
	zizmor --offline --quiet --persona pedantic action.yml
