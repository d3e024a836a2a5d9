package imageage

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/placement"
	"github.com/capw-project/cluster-api-provider-windows/internal/cloud/poolimage"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler"
	"github.com/capw-project/cluster-api-provider-windows/internal/reconciler/gauges"
)

type lister struct {
	cloud.Driver

	image cloud.Image
	err   error
	calls int
}

func (l *lister) ListImages(_ context.Context, _ *cloud.Machine, _ cloud.Sources, ids []string, _ bool) (*cloud.Catalog, error) {
	l.calls++
	return cloud.DescribeEach(ids, func(string) (cloud.Image, error) { return l.image, l.err })
}

func TestAnImageAgesAndIsWarnedOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		g, scheme, meta := NewWithT(t), runtime.NewScheme(), metav1.ObjectMeta{Namespace: "default", Name: "web"}
		g.Expect(errors.Join(clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme))).To(Succeed())
		deployment, template := &clusterv1.MachineDeployment{ObjectMeta: meta}, &infrav1.WindowsMachineTemplate{ObjectMeta: meta}
		deployment.Spec.ClusterName, deployment.Spec.Template.Spec.InfrastructureRef = "web", clusterv1.ContractVersionedObjectReference{Kind: "WindowsMachineTemplate", Name: "web"}
		template.Spec.Template.Spec.AWS = &infrav1.AWSMachine{Image: infrav1.AWSImage{ID: "ami-1"}}
		c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(deployment, template, &clusterv1.Cluster{ObjectMeta: meta}).Build()
		aws, recorder := &lister{image: cloud.Image{Name: "january", Published: time.Now(), Withdrawal: time.Now().AddDate(0, 3, 0)}}, events.NewFakeRecorder(9)
		a := &ages{client: c, recorder: recorder, clouds: poolimage.Clouds{Finder: &placement.Finder{Client: c, Live: c}, Drivers: cloud.Drivers{AWS: aws}}}
		registry := prometheus.NewRegistry()
		registry.MustRegister(gauges.Collector(t.Context(), c, "infrastructure", reconciler.Options{}, a.gauge))
		var withdrawn []float64
		daysAfter := func(wait time.Duration) (days []float64) {
			time.Sleep(wait)
			_, err := a.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(deployment)})
			families, gatherErr := registry.Gather()
			g.Expect(errors.Join(err, gatherErr)).To(Succeed())
			withdrawn = nil
			for _, family := range families {
				if family.GetName() == "capw_pool_image_withdrawn" {
					withdrawn = append(withdrawn, family.GetMetric()[0].GetGauge().GetValue())
				}
				if strings.Contains(family.GetName(), "image_age") {
					days = append(days, family.GetMetric()[0].GetGauge().GetValue()/day.Seconds())
				}
			}
			return days
		}

		g.Expect(daysAfter(59 * day)).To(ConsistOf(59.0))
		g.Expect(daysAfter(0)).To(ConsistOf(59.0))
		g.Expect(withdrawn).To(ConsistOf(0.0))
		g.Expect(aws.calls).To(Equal(1))
		g.Expect(recorder.Events).NotTo(Receive())
		g.Expect(daysAfter(2 * day)).To(ConsistOf(61.0))
		g.Expect(recorder.Events).To(Receive(MatchRegexp("^Warning ImageWithdrawal .*january .* withdrawn from 2000-04-01 on.* neither grow nor heal")))
		aws.err = errors.New("down")
		g.Expect(daysAfter(day)).To(ConsistOf(62.0))
		aws.image, aws.err = cloud.Image{IsWithdrawn: true}, nil
		g.Expect(daysAfter(30 * day)).To(ConsistOf(92.0))
		g.Expect(daysAfter(day)).To(ConsistOf(93.0))
		a.known.Clear()
		daysAfter(0)
		g.Expect(withdrawn).To(ConsistOf(1.0), "also after a restart")
		g.Expect(c.Delete(t.Context(), deployment)).To(Succeed())
		g.Expect(daysAfter(0)).To(BeEmpty())
	})
}
