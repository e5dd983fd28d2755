package change

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const maxContainerfiles, maxContainerfile = 4, 4096

var taggedImage = regexp.MustCompile(`^([a-zA-Z0-9-]+\.)+[a-zA-Z0-9-]+(:[0-9]{2,5})?(/[\w-]{1,61})*/[\w.-]+:[\w.-]+$|^[^.]+\.[^.]+\.svc:\d+/[^/]+/[^/]+:[^/]+$`)

func checkOSConfig(r *refusal, edit mco.Edit, release string) {
	spec := mco.OSConfigSpecOf(edit.Wanted)
	r.when(mco.ReleaseBefore(release, "4.18"), "kind", "version v1 of the kind came with 4.18")
	r.when(spec.MachineConfigPool.Name == "", "spec.machineConfigPool.name", "it is required")
	r.when(edit.Live == nil && spec.MachineConfigPool.Name != edit.Name && !mco.ReleaseBefore(release, "4.21"),
		"metadata.name", "it must be that of the pool, %s", spec.MachineConfigPool.Name)
	oneOf(r, "spec.imageBuilder.imageBuilderType", spec.ImageBuilder.ImageBuilderType, mcfgv1.JobBuilder)
	r.when(spec.RenderedImagePushSecret.Name == "", "spec.renderedImagePushSecret.name", "it is required")
	r.when(!taggedImage.MatchString(string(spec.RenderedImagePushSpec)), "spec.renderedImagePushSpec", "it must be HOST[:PORT][/NAMESPACE]/NAME:TAG")
	r.when(len(spec.Containerfile) > maxContainerfiles, "spec.containerFile", "it may have %d entries", maxContainerfiles)
	var architectures []string
	for i, file := range spec.Containerfile {
		field := fmt.Sprintf("spec.containerFile[%d]", i)
		oneOf(r, field+".containerfileArch", file.ContainerfileArch, mcfgv1.NoArch, mcfgv1.Amd64, mcfgv1.Arm64, mcfgv1.Ppc, mcfgv1.S390)
		r.when(utf8.RuneCountInString(file.Content) > maxContainerfile, field+".content", "it may have %d characters", maxContainerfile)
		architectures = append(architectures, string(file.ContainerfileArch))
	}
	unique(r, "spec.containerFile", architectures)
}
