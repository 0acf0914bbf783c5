import { Duration, Stack } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import {
  Alarm,
  AlarmStatusWidget,
  ComparisonOperator,
  type CreateAlarmOptions,
  Dashboard,
  GraphWidget,
  type IMetric,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName } from '../protocol/events';
import type { Functions } from './functions';
import { acknowledge } from './nag';
import type { StateMachines } from './workflows';

export interface MonitoringProps {
  readonly name: string;
  readonly sweepInterval: Duration;
  readonly api: RestApi;
  readonly functions: Functions;
  readonly stateMachines: StateMachines;
  readonly topic?: ITopic;
}

// What a sweep counts must be seen three times running, since machines that heal themselves take a few minutes.
const LASTING = { evaluationPeriods: 3, treatMissingData: TreatMissingData.IGNORE };

/** The alarms, their topic and the dashboard. */
export class Monitoring extends Construct {
  readonly topic: ITopic;
  readonly alarms: Alarm[];

  constructor(
    scope: Construct,
    id: string,
    private readonly props: MonitoringProps,
  ) {
    super(scope, id);
    const { api, functions } = props;
    this.topic = props.topic ?? this.newTopic();
    this.alarms = [
      this.alarm(
        'OperationsFailed',
        this.counted('OperationsFailed'),
        'An operation failed. `slipway operations NAME` gives the cause.',
      ),
      this.alarm(
        'InvalidClusters',
        this.swept('InvalidClusters'),
        'A cluster is not valid. `slipway list` shows which.',
        LASTING,
      ),
      this.alarm(
        'StaleBackups',
        this.swept('StaleBackups'),
        "A cluster's newest backup is overdue, its stream of changes has stalled, or its drill has failed. `slipway sweep` shows which.",
        LASTING,
      ),
      this.alarm(
        'EtcdNearlyFull',
        this.swept('EtcdNearlyFull'),
        "A cluster's etcd has reached 80% of its quota. `slipway validate NAME` gives the sizes and the remedy.",
        LASTING,
      ),
      this.alarm(
        'EtcdAlarms',
        this.swept('EtcdAlarms'),
        "A cluster's etcd is full or corrupt, and takes no writes. `slipway list` shows which.",
        { treatMissingData: TreatMissingData.IGNORE },
      ),
      this.alarm(
        'StrayResources',
        this.swept('StrayResources'),
        'Resources are tagged for a cluster that the table does not know.',
        LASTING,
      ),
      this.alarm(
        'SweepNotRunning',
        this.swept('Clusters').with({ statistic: 'SampleCount' }),
        'No sweep has finished lately, so the other alarms cannot be trusted.',
        {
          evaluationPeriods: 3,
          comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
          treatMissingData: TreatMissingData.BREACHING,
        },
      ),
      this.alarm(
        'ApiErrors',
        api.metricServerError(),
        "The API answered with a server error. See the api and credential functions' logs.",
      ),
      this.alarm(
        'EventErrors',
        functions.events.metricErrors(),
        "An event was not handled. See the events function's log.",
      ),
    ];
    this.addDashboard();
  }

  private newTopic(): Topic {
    const topic = new Topic(this, 'Alarms', { enforceSSL: true });
    // A topic policy replaces the default one, which is what let the account's alarms publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
    acknowledge(topic, { SNS2: "Alarms hold no secret, and CloudWatch cannot publish under SNS's own key." });
    return topic;
  }

  private counted(metricName: MetricName): Metric {
    const dimensionsMap = { [METRIC_DIMENSION]: this.props.name };
    return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, statistic: 'Sum' });
  }

  private swept(metricName: MetricName): Metric {
    return this.counted(metricName).with({ statistic: 'Maximum', period: this.props.sweepInterval });
  }

  private alarm(
    id: string,
    metric: IMetric,
    alarmDescription: string,
    options: Partial<CreateAlarmOptions> = {},
  ): Alarm {
    const alarm = new Alarm(this, id, {
      alarmName: `${this.props.name}-${id}`,
      alarmDescription,
      metric,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...options,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    return alarm;
  }

  private addDashboard(): void {
    const { api, functions, stateMachines } = this.props;
    const graph = (title: string, left: IMetric[]): GraphWidget => new GraphWidget({ title, left, width: 8 });
    const each = <Item>(items: Record<string, Item>, metric: (item: Item) => Metric): Metric[] =>
      Object.entries(items).map(([label, item]) => metric(item).with({ label }));
    const fleet: MetricName[] = ['Clusters', 'InvalidClusters', 'StaleBackups', 'StrayResources'];
    const operations: MetricName[] = ['OperationsSucceeded', 'OperationsFailed', 'PhaseChanges'];
    new Dashboard(this, 'Dashboard', {
      defaultInterval: Duration.days(1),
      widgets: [
        [new AlarmStatusWidget({ title: this.props.name, alarms: this.alarms, width: 24 })],
        [
          graph(
            'Clusters',
            fleet.map((name) => this.swept(name)),
          ),
          graph(
            'Operations',
            operations.map((name) => this.counted(name)),
          ),
          graph(
            'Execution time',
            each(stateMachines, (machine) => machine.metricTime()),
          ),
        ],
        [
          graph('API requests', [api.metricCount(), api.metricClientError(), api.metricServerError()]),
          graph(
            'Function errors',
            each(functions, (lambda) => lambda.metricErrors()),
          ),
          graph(
            'Function throttles',
            each(functions, (lambda) => lambda.metricThrottles()),
          ),
        ],
        [
          graph('The fullest etcd, in percent of its quota', [this.swept('EtcdQuotaUsed')]),
          graph('Clusters whose etcd needs attention', [this.swept('EtcdNearlyFull'), this.swept('EtcdAlarms')]),
        ],
      ],
    });
  }
}
