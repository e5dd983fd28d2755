package sim

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// machine is a disk that only its daemon touches, so it never drifts.
type machine struct {
	name        string
	firstConfig string
	current     *mco.Config
	image       string
}

func (m *machine) InitialAnnotations() (map[string]string, error) {
	if m.firstConfig == "" {
		return nil, nil
	}
	return map[string]string{kube.CurrentConfig: m.firstConfig, kube.DesiredConfig: m.firstConfig, kube.State: "Done"}, nil
}

func (m *machine) FinishBootstrap() error {
	m.firstConfig = ""
	return nil
}

func (m *machine) StoreCurrentConfig(config *mco.Config) error {
	m.current = config
	return nil
}

func (m *machine) CurrentImage() (string, error) { return m.image, nil }

func (m *machine) StoreCurrentImage(image string) error {
	m.image = image
	return nil
}

func (*machine) StageOS(old, next *mco.Config, _ bool) error {
	if old.Spec.OSImageURL != next.Spec.OSImageURL {
		time.Sleep(kube.Rebase)
	}
	return nil
}

func (m *machine) Errorf(format string, arguments ...any) {
	log.Printf("%s: %s", m.name, fmt.Sprintf(format, arguments...))
}

func (m *machine) CurrentConfig() (*mco.Config, error)                   { return m.current, nil }
func (*machine) CleanUpAfterBoot() error                                 { return nil }
func (*machine) Forced() bool                                            { return false }
func (*machine) RemoveForceFile() error                                  { return nil }
func (*machine) ValidateOS(*mco.Config) error                            { return nil }
func (*machine) ValidateFiles(*mco.Config) error                         { return nil }
func (*machine) WriteFiles(_, _ *mco.Config, _ bool) error               { return nil }
func (*machine) WriteLogins(_, _ *mco.Config) error                      { return nil }
func (*machine) Infof(string, ...any)                                    {}
func (*machine) Announce(string)                                         {}
func (*machine) Act(mco.Action) error                                    { return nil }
func (*machine) WatchFiles(context.Context, *mco.Config) <-chan struct{} { return nil }
