package plan

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	patchv1 "github.com/capw-project/cluster-api-provider-windows/exp/api/infrastructure/v1alpha1"
)

func utc(text string) time.Time {
	moment, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return moment
}

func window(start string, hours int32, zone string, days ...string) []patchv1.MaintenanceWindow {
	return []patchv1.MaintenanceWindow{{Days: days, Start: start, Hours: hours, TimeZone: zone}}
}

// In 2027, Berlin's clocks change on 28 March and 31 October, and New York's on 14 March and 7 November. All are Sundays.
func TestNextOpening(t *testing.T) {
	const berlin, newYork, open = "Europe/Berlin", "America/New_York", ""
	for name, c := range map[string]struct {
		windows    []patchv1.MaintenanceWindow
		from, want string
	}{
		"no window":                  {nil, "2027-01-06 12:00", open},
		"at its start":               {window("02:00", 4, "", "Sat"), "2027-01-09 02:00", open},
		"at its end":                 {window("02:00", 4, "", "Sat"), "2027-01-09 06:00", "2027-01-16 02:00"},
		"past midnight":              {window("22:00", 4, "", "Sat"), "2027-01-10 01:59", open},
		"a whole week":               {window("22:00", 168, "", "Sat"), "2027-01-09 21:59", open},
		"every day":                  {window("22:00", 1, ""), "2027-01-31 23:30", "2027-02-01 22:00"},
		"the sooner of two":          {append(window("02:00", 1, "", "Sat"), window("03:00", 1, "", "Thu")...), "2027-01-06 12:00", "2027-01-07 03:00"},
		"the zone's day":             {window("08:00", 1, "Pacific/Auckland", "Sat"), "2027-01-06 12:00", "2027-01-08 19:00"},
		"winter":                     {window("02:00", 4, berlin, "Sat"), "2027-03-24 12:00", "2027-03-27 01:00"},
		"summer":                     {window("02:00", 4, berlin, "Sat"), "2027-03-27 12:00", "2027-04-03 00:00"},
		"skipped in Berlin":          {window("02:30", 1, berlin, "Sun"), "2027-03-27 12:00", "2027-03-28 01:00"},
		"skipped in New York":        {window("02:30", 1, newYork, "Sun"), "2027-03-13 12:00", "2027-03-14 07:00"},
		"a short night has its time": {window("00:00", 4, berlin, "Sun"), "2027-03-28 02:59", open},
		"and no more":                {window("00:00", 4, berlin, "Sun"), "2027-03-28 03:00", "2027-04-03 22:00"},
		"twice in Berlin":            {window("02:30", 1, berlin, "Sun"), "2027-10-30 12:00", "2027-10-31 00:30"},
		"not again at the second":    {window("02:30", 1, berlin, "Sun"), "2027-10-31 01:30", "2027-11-07 01:30"},
		"twice in New York":          {window("01:30", 1, newYork, "Sun"), "2027-11-06 12:00", "2027-11-07 05:30"},
		"at the end of a leap year":  {window("02:00", 1, berlin), "2028-12-31 12:00", "2029-01-01 01:00"},
	} {
		want := c.want
		if want == open {
			want = c.from
		}
		NewWithT(t).Expect(nextOpening(c.windows, utc(c.from))).To(BeTemporally("==", utc(want)), name)
	}
}

func TestValidate(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Validate(&patchv1.WindowsPatchPolicySpec{Windows: window("2:00", 4, "Asia/Kolkata"), ApprovedImage: "a"})).To(BeEmpty())
	for want, spec := range map[string]patchv1.WindowsPatchPolicySpec{
		`windows\[0\].start: .*"24:00".*"23:59"`:      {Windows: window("24:00", 4, "")},
		`windows\[0\].start: .*"2am"`:                 {Windows: window("2am", 4, "")},
		`timeZone: .*"Europe/Berln".*not known.*IANA`: {Windows: window("02:00", 4, "Europe/Berln")},
		`timeZone: .*"Local"`:                         {Windows: window("02:00", 4, "Local")},
		`timeZone: .*"W. Europe Standard Time"`:       {Windows: window("02:00", 4, "W. Europe Standard Time")},
		`approvedImage: .*set approval to Manual`:     {Approval: patchv1.AutomaticApproval, ApprovedImage: "a"},
	} {
		g.Expect(Validate(&spec).ToAggregate()).To(MatchError(MatchRegexp(want)))
	}
}
