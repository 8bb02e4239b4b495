package infra

import (
	"time"

	cw "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
)

const metricPeriod = 5 * time.Minute

// A peer's failure is a 5xx too, and the functions retry a throttled call to the
// table. So these are worth an alarm only when they go on, minute after minute.
const (
	sustainedMinutes = 3
	serverErrorShare = 0.05
)

func (h *Hopgate) addMonitoring() {
	var failures, throttles, running []cw.IMetric
	var alarms []interfacesawscloudwatch.IAlarmRef
	alarm := h.alarmMaker(&alarms)
	for _, f := range functions.All {
		name, function := string(f.Name), h.Functions[f.Name]
		failures = append(failures, function.MetricErrors(nil))
		throttles = append(throttles, function.MetricThrottles(nil))
		running = append(running, function.Metric(new("ConcurrentExecutions"), &cw.MetricOptions{Statistic: new("Maximum")}))
		alarm(name+"Errors", function.MetricErrors(nil), 0, "The "+name+" function crashed, failed or ran out of time.")
		alarm(name+"Throttles", function.MetricThrottles(nil), 0, "The "+name+" function is out of concurrency.")
	}
	for kind := range functions.Steps() {
		alarm(string(kind)+"TimersFailed", h.StateMachines[kind].MetricFailed(nil),
			0, "A timer's step kept failing. Redrive its execution.")
	}
	faults, lag := h.metric(emf.Faults, "Sum"), h.metric(emf.SealingLag, "Maximum")
	alarm("Faults", faults, 0, "Hops failed for a fault of the gateway or its table. Their log lines give the cause.")
	alarm("DeadLetters", h.DeadLetters.MetricApproximateNumberOfMessagesVisible(nil), 0,
		"The stream gave up on a batch, and left its events to the sweep. Read the sealer's log, then purge the queue.")
	alarm("SealingLag", lag, defaults.SealingLagAlarm.Seconds(), "Audit events are waiting to be sealed, or the sweep has stopped.").
		Node().DefaultChild().(cw.CfnAlarm).SetTreatMissingData(new("breaching"))

	sustained := func(id string, m cw.Metric, above float64, description string) {
		alarm(id, m.With(&cw.MetricOptions{Period: duration(time.Minute)}), above, description).
			Node().DefaultChild().(cw.CfnAlarm).SetEvaluationPeriods(new(float64(sustainedMinutes)))
	}
	sum := &cw.MetricOptions{Statistic: new("Sum")}
	slowedReads, slowedWrites := h.Table.Metric(new("ReadThrottleEvents"), sum), h.Table.Metric(new("WriteThrottleEvents"), sum)
	sustained("ServerErrors", h.API.MetricServerError(&cw.MetricOptions{Statistic: new("Average")}), serverErrorShare,
		"Many requests are answered with a 5xx: the API is throttled, or functions or peers are failing.")
	sustained("TableReadThrottles", slowedReads, 0, "DynamoDB keeps throttling reads. Raise warm-throughput, or look for one busy session.")
	sustained("TableWriteThrottles", slowedWrites, 0,
		"DynamoDB keeps throttling writes. Raise warm-throughput, or look for one busy session.")

	graph := func(title string, metrics ...cw.IMetric) cw.IWidget {
		return cw.NewGraphWidget(&cw.GraphWidgetProps{Title: &title, Left: &metrics, Width: new(8.0)})
	}
	cw.NewDashboard(h.Construct, new("Dashboard"), &cw.DashboardProps{Widgets: &[]*[]cw.IWidget{
		{
			graph("Hops", h.metric(emf.Latency, "SampleCount").With(&cw.MetricOptions{Label: new("All")}),
				h.metric(emf.Denied, "Sum"), h.metric(emf.PeerFailures, "Sum"), faults),
			graph("Latency, the peer's included", h.metric(emf.Latency, "p50"), h.metric(emf.Latency, "p99")),
			graph("Sealing", h.metric(emf.Sealed, "Sum"), lag),
		},
		{graph("Concurrency", running...), graph("Errors", failures...), graph("Throttles", throttles...)},
		{
			graph("Requests", h.API.MetricCount(sum), h.API.MetricClientError(sum), h.API.MetricServerError(sum)),
			graph("Table units", h.Table.MetricConsumedReadCapacityUnits(nil), h.Table.MetricConsumedWriteCapacityUnits(nil)),
			graph("Table throttles", slowedReads, slowedWrites),
		},
		{cw.NewAlarmStatusWidget(&cw.AlarmStatusWidgetProps{Alarms: &alarms, Width: new(24.0), Height: new(5.0)})},
	}})
}

func (h *Hopgate) metric(m emf.Metric, statistic string) cw.Metric {
	return cw.NewMetric(&cw.MetricProps{
		Namespace: new(emf.Namespace), MetricName: &m.Name, DimensionsMap: &map[string]*string{emf.Dimension: &h.name},
		Statistic: &statistic, Period: duration(metricPeriod),
	})
}

// alarmMaker returns a function that adds an alarm on a metric's exceeding a threshold.
func (h *Hopgate) alarmMaker(
	all *[]interfacesawscloudwatch.IAlarmRef,
) func(id string, m cw.Metric, above float64, description string) cw.Alarm {
	var actions []cw.IAlarmAction
	if topic := h.options.AlarmTopic; topic != "" {
		actions = append(actions, awscloudwatchactions.NewSnsAction(awssns.Topic_FromTopicArn(h.Construct, new("AlarmTopic"), &topic)))
	}
	return func(id string, m cw.Metric, above float64, description string) cw.Alarm {
		alarm := m.CreateAlarm(h.Construct, new(id+"Alarm"), &cw.CreateAlarmOptions{
			AlarmDescription: &description, EvaluationPeriods: new(1.0),
			Threshold: &above, ComparisonOperator: cw.ComparisonOperator_GREATER_THAN_THRESHOLD,
			TreatMissingData: cw.TreatMissingData_NOT_BREACHING,
		})
		for _, action := range actions {
			alarm.AddAlarmAction(action)
		}
		*all = append(*all, alarm)
		return alarm
	}
}
