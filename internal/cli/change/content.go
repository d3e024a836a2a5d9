package change

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	bootstrapv1 "github.com/capw-project/cluster-api-provider-windows/api/bootstrap/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/bootstrap/windows/settings"
	"github.com/capw-project/cluster-api-provider-windows/internal/base/sources"
)

var templateSpec = field.NewPath("spec", "template", "spec")

// contents are what the configs of both sides refer to.
type contents struct {
	// shown, for the old side and the new, has a stand-in for each Secret's value. So no encoding of one can reach the output.
	shown [2]settings.Contents
	// real is the new side's. It is nil if some is not known.
	real settings.Contents
}

func sourceKey(namespace string, source bootstrapv1.ContentSource) (_ key, dataKey string) {
	if source.Secret.Name != "" {
		return key{"", "Secret", namespace, source.Secret.Name}, source.Secret.Key
	}
	return key{"", "ConfigMap", namespace, source.ConfigMap.Name}, source.ConfigMap.Key
}

func sourcesOf(spec *bootstrapv1.WindowsBootstrapConfigSpec) (all []bootstrapv1.ContentSource) {
	for _, source := range sources.Of(spec, templateSpec) {
		if !slices.Contains(all, source) {
			all = append(all, source)
		}
	}
	return all
}

func (p *poolChange) loadContents(ctx context.Context, before, after *bootstrapv1.WindowsBootstrapConfigSpec) (*contents, error) {
	all := &contents{shown: [2]settings.Contents{{}, {}}, real: settings.Contents{}}
	p.present = settings.Contents{}
	// versions numbers the values of Secrets, so that the same value gets the same stand-in.
	versions := map[string]int{}
	isComplete, unknown, missing := true, sets.New[string](), sets.New[string]()
	old, now := sourcesOf(before), sourcesOf(after)
	for _, source := range slices.Concat(old, now) {
		k, dataKey := sourceKey(p.key.namespace, source)
		found, err := p.get(ctx, k)
		isDenied := apierrors.IsForbidden(err) && p.now.objects[k] == nil
		if err != nil && !isDenied {
			return nil, err
		}
		was, wasKnown := valueIn(found.before, dataKey)
		is, isKnown := valueIn(found.after, dataKey)
		if wasUsed := slices.Contains(old, source); wasUsed && wasKnown {
			p.present[source] = was
		} else if !wasUsed && isKnown {
			p.present[source] = is
		}
		isUsed := slices.Contains(now, source)
		switch all.real[source], isComplete = is, isComplete && (isKnown || !isUsed); {
		case isUsed && !isKnown && !isDenied && (p.Management != nil || found.after != nil):
			missing.Insert(k.String() + " with the key " + dataKey)
		case isUsed && !wasKnown && p.Management == nil && slices.Contains(old, source), isUsed && !isKnown:
			unknown.Insert(k.String())
			was, wasKnown = is, isKnown
		case isUsed && slices.Contains(old, source) && (!wasKnown || !bytes.Equal(was, is)):
			p.contentChanged = true
		}
		for side, value := range []struct {
			data    []byte
			isKnown bool
		}{{was, wasKnown}, {is, isKnown}} {
			if all.shown[side][source] = value.data; !value.isKnown {
				all.shown[side][source] = standInFor(versions, "unknown "+k.String()+" "+dataKey)
			} else if k.kind == "Secret" {
				all.shown[side][source] = standInFor(versions, "value "+string(value.data))
			}
		}
	}
	for _, name := range sets.List(missing) {
		p.problem("there is no %s, which the config refers to; add it", name)
	}
	for _, name := range sets.List(unknown) {
		p.note("The content of %s is not compared, since %s.", name, map[bool]string{true: "the files do not both have it", false: "you may not read it"}[p.Management == nil])
	}
	if !isComplete {
		all.real = nil
	}
	return all, nil
}

// standInBegins what stands for content that is secret or not known. As a certificate it passes wherever content can go.
const standInBegins = "\xffstand-in"

func standInFor(versions map[string]int, identity string) []byte {
	if _, isKnown := versions[identity]; !isKnown {
		versions[identity] = len(versions)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: fmt.Append([]byte(standInBegins), versions[identity])})
}

func isStandIn(data []byte) bool {
	block, _ := pem.Decode(data)
	return block != nil && bytes.HasPrefix(block.Bytes, []byte(standInBegins))
}

func valueIn(o *object, dataKey string) (_ []byte, exists bool) {
	if o == nil {
		return nil, false
	}
	for _, section := range []string{"data", "binaryData"} {
		if value, exists, _ := unstructured.NestedString(o.Object, section, dataKey); exists && section == "data" && o.GetKind() == "ConfigMap" {
			return []byte(value), true
		} else if exists {
			data, err := base64.StdEncoding.DecodeString(value)
			return data, err == nil
		}
	}
	return nil, false
}
