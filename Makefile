PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
AGENT_IMAGE ?= localhost/mco-agent:dev
AGENT_ARCHES ?= amd64 arm64 ppc64le s390x
# The node architecture of make image.
IMAGE_ARCH ?= $(shell go env GOHOSTARCH)
# For make lab-up, such as LAB="--workers 200 --simulated".
LAB ?=
# For make e2e, such as RUN=Reset.
RUN ?= .
# For each target of make fuzz.
FUZZ_TIME ?= 30s

export OC_MCO_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/oc-mco
LINT_VERSION := v2.15.0
LINT := $(OC_MCO_CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint
AGENTS := internal/host/agents
PLUGIN := bin/oc-mco$(shell go env GOEXE)
# Static everywhere, and one build cache for all but the race detector.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath)
HOST_GO := GOOS= GOARCH= go

.PHONY: build agents image install test test-all unit e2e bench chaos fuzz demo lint cross lab lab-up lab-shell lab-down clean

build: agents
	go build -tags embedagent -o $(PLUGIN) ./cmd/oc-mco
	@ln -sf $(notdir $(PLUGIN)) bin/kubectl-mco$(shell go env GOEXE)
	@echo "built $(PLUGIN) for GOOS=$$(go env GOOS) GOARCH=$$(go env GOARCH)"

agents:
	@for arch in $(sort $(AGENT_ARCHES) $(IMAGE_ARCH)); do \
		GOOS=linux GOARCH=$$arch go build -ldflags '-s -w' -o $(AGENTS)/mco-agent-linux-$$arch ./cmd/mco-agent || exit; \
	done

image: agents
	@mkdir -p bin
	@$(HOST_GO) run ./hack/image $(AGENTS)/mco-agent-linux-$(IMAGE_ARCH) $(IMAGE_ARCH) $(AGENT_IMAGE) bin/mco-agent.tar

install: build
	install -d "$(PREFIX)/bin"
	install -m 755 $(PLUGIN) "$(PREFIX)/bin/oc-mco"
	ln -sf oc-mco "$(PREFIX)/bin/kubectl-mco"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "add $(PREFIX)/bin to PATH, where oc and kubectl look for plugins";; esac

test: SHORT := -short
test test-all: unit e2e

# The rules start no goroutine, and their property tests take ten times as long under the race detector.
RULES := internal/mco internal/rolling
unit:
	go test $(addprefix ./,$(RULES))
	CGO_ENABLED=1 go test -race $$(go list ./cmd/... ./internal/... ./pkg/... | grep -v $(foreach rules,$(RULES),-e '/$(rules)$$'))

e2e: build image lab
	@bin/lab fetch
	go test -count=1 -p 2 -timeout 40m -v $(SHORT) -run '$(RUN)' ./test/e2e/...

chaos: build image lab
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

lab-up: build image lab
	@bin/lab up --image $(CURDIR)/bin/mco-agent.tar $(LAB)

lab-shell: lab
	@bin/lab shell

lab-down: lab
	@bin/lab down

clean:
	rm -rf bin $(AGENTS)
