PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
AGENT_ARCHES ?= amd64 arm64 ppc64le s390x
# For make dist. RELEASE_URL is the folder that krew downloads the archives from.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST ?= dist
KREW_MANIFEST ?= krew/mco.yaml
RELEASE_URL ?= file://$(abspath $(DIST))
HOMEPAGE ?=
# For make image, which pushes with PUSH=1. Given a REGISTRY, every build knows its own image.
REGISTRY ?=
TAG ?= $(or $(shell git describe --tags --exact-match 2>/dev/null),dev)
AGENT_IMAGE ?= $(or $(REGISTRY),localhost)/mco-agent:$(TAG)
PLUGIN_IMAGE ?= $(or $(REGISTRY),localhost)/oc-mco:$(TAG)
IMAGE_ARCHES ?= $(AGENT_ARCHES)
IMAGES ?= bin
PUSH ?=
# For make lab-up, such as LAB="--workers 200 --simulated".
LAB ?=
# For make e2e, such as RUN=Reset.
RUN ?= .
# For each target of make fuzz.
FUZZ_TIME ?= 30s

export OC_MCO_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/oc-mco
LINT_VERSION := v2.15.0
LINT := $(OC_MCO_CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint
AGENTS := internal/node/agents
PLUGIN := bin/oc-mco$(shell go env GOEXE)
# Static everywhere, and one build cache for all but the race detector.
export CGO_ENABLED := 0
# The version comes from git, wherever that can tell.
export GOFLAGS := $(sort $(filter-out -buildvcs%,$(GOFLAGS)) -trimpath -buildvcs=$(if $(shell git rev-parse HEAD 2>/dev/null),auto,false))
HOST_GO := GOOS= GOARCH= go

HOST_ARCH := $(shell go env GOHOSTARCH)
# Inlining and padding would add 9 MB. The packages that the time goes to keep their inlining.
INLINED := std github.com/klauspost/... github.com/oc-mco/oc-mco/internal/cluster
BUILD := go build -tags embedagent -gcflags=all=-l $(INLINED:%=-gcflags=%=) -ldflags '-s -w -funcalign=4 $(if $(filter-out localhost/%,$(PLUGIN_IMAGE)),-X github.com/oc-mco/oc-mco/internal/build.PluginImage=$(PLUGIN_IMAGE))'

.PHONY: build agents dist image lab-image install generate test unit e2e bench chaos fuzz demo lint cross lab lab-up lab-shell lab-down old-release clean FORCE

build: agents
	$(BUILD) -o $(PLUGIN) ./cmd/oc-mco
	@ln -sf $(notdir $(PLUGIN)) bin/kubectl-mco$(shell go env GOEXE)
	@echo "built $(PLUGIN) for GOOS=$$(go env GOOS) GOARCH=$$(go env GOARCH)"

agents:
	@for arch in $(sort $(AGENT_ARCHES) $(IMAGE_ARCHES)); do \
		GOOS=linux GOARCH=$$arch go build -tags nethttpomithttp2 -gcflags=all=-l -ldflags '-s -w' -o $(AGENTS)/mco-agent-linux-$$arch ./cmd/mco-agent || exit; \
	done
	@$(HOST_GO) run ./hack/agents $(AGENTS)/agents.tar.zst $(addprefix $(AGENTS)/mco-agent-linux-,$(sort $(AGENT_ARCHES) $(IMAGE_ARCHES)))

bin/%/oc-mco: agents FORCE
	GOOS=$(*D) GOARCH=$(*F) $(BUILD) -o $@ ./cmd/oc-mco

dist: $(PLATFORMS:%=bin/%/oc-mco)
	@$(HOST_GO) run ./hack/dist -out '$(DIST)' -manifest '$(KREW_MANIFEST)' -url '$(RELEASE_URL)' -homepage '$(HOMEPAGE)' $^

PACK := $(HOST_GO) run ./hack/image $(if $(PUSH),-push)
image: $(IMAGE_ARCHES:%=bin/linux/%/oc-mco)
	@$(PACK) mco-agent $(AGENT_IMAGE) '$(IMAGES)/mco-agent.tar' $(foreach arch,$(IMAGE_ARCHES),$(arch)=$(AGENTS)/mco-agent-linux-$(arch))
	@$(PACK) oc-mco $(PLUGIN_IMAGE) '$(IMAGES)/oc-mco.tar' $(foreach arch,$(IMAGE_ARCHES),$(arch)=bin/linux/$(arch)/oc-mco)

lab-image: build
	@mkdir -p bin/lab-images
	@$(MAKE) --no-print-directory image IMAGES=bin/lab-images IMAGE_ARCHES=$(HOST_ARCH) AGENT_IMAGE=localhost/mco-agent:dev PLUGIN_IMAGE=localhost/oc-mco:dev PUSH=

install: build
	install -d "$(PREFIX)/bin"
	install -m 755 $(PLUGIN) "$(PREFIX)/bin/oc-mco"
	@"$(PREFIX)/bin/oc-mco" setup

# The golden files, the references in docs and the roles, all of which make test checks.
generate:
	go test $$(go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./internal/... ./pkg/... | grep test/golden | cut -d' ' -f1) -update

test: unit e2e

# The rules start no goroutine, and their property tests take ten times as long under the race detector.
RULES := internal/mco internal/mco/redact internal/mco/state pkg/ignition pkg/ops/doctor/internal/rules pkg/ops/rollout/internal/decide
# These run the commands thousands of times, on paths that the package's other tests take under the race detector.
SWEEPS := ^TestNoDamaged.*PanicsOrLeaks$$
unit:
	go test $(addprefix ./,$(RULES))
	go test -run '$(SWEEPS)' ./pkg/plugin
	CGO_ENABLED=1 go test -race -skip '$(SWEEPS)' $$(go list ./cmd/... ./hack/... ./internal/... ./pkg/... | grep -v $(foreach rules,$(RULES),-e '/$(rules)$$'))

# The tests hold the build to this release's promises. It is built once, by its own Makefile.
OLD_COMMIT := ac7a54b
OLD_RELEASE := $(abspath $(OC_MCO_CACHE))/release-$(OLD_COMMIT)
old-release: $(OLD_RELEASE)/bin/oc-mco
	@mkdir -p bin && ln -sfn $(OLD_RELEASE) bin/release

$(OLD_RELEASE)/bin/oc-mco:
	@git cat-file -e '$(OLD_COMMIT)^{commit}' 2>/dev/null || \
		{ echo "The tests build the release $(OLD_COMMIT), which this checkout lacks. Use a git clone; in a shallow one, run git fetch --unshallow." >&2; exit 1; }
	rm -rf $(OLD_RELEASE) && mkdir -p $(OLD_RELEASE)
	git archive $(OLD_COMMIT) | tar -x -C $(OLD_RELEASE)
	$(MAKE) --no-print-directory -C $(OLD_RELEASE) build AGENT_ARCHES=$(HOST_ARCH) IMAGE_ARCHES=$(HOST_ARCH)

e2e: build lab-image lab old-release
	@bin/lab fetch
	go test -count=1 -p 2 -timeout $(if $(OC_MCO_OPERATOR),4h,60m) -v -run '$(RUN)' ./test/e2e/...

chaos: build lab-image lab
	@bin/lab fetch
	OC_MCO_CHAOS=all go test -count=1 -p 2 -timeout 3h -v -run '^TestChaos$$/$(RUN)' ./test/e2e/...

fuzz:
	@git grep -o '^func Fuzz\w*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s "./$$(dirname "$$file")" || exit; \
	done

bench: build lab
	@bin/lab fetch
	go test -timeout 2h -run '^$$' -bench '$(RUN)' -benchtime 1x ./test/bench

demo: build lab
	@bin/lab demo

lint: $(LINT)
	go vet ./...
	$(LINT) run

$(LINT):
	GOBIN=$(dir $(LINT)) $(HOST_GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

cross:
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/oc-mco
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./test/lab/cmd/lab
	GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/oc-mco

lab:
	$(HOST_GO) build -o bin/lab ./test/lab/cmd/lab

lab-up: build lab-image lab
	@bin/lab up --image $(CURDIR)/bin/lab-images/mco-agent.tar $(LAB)

lab-shell: lab
	@bin/lab shell

lab-down: lab
	@bin/lab down

clean:
	rm -rf bin dist krew/mco.yaml $(AGENTS)
