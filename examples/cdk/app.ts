// A CDK app in TypeScript that takes in Hopgate's plain template, and sends its
// alarms to a topic of the app's own. It needs no Go.
import { App, Fn, Stack, Validations } from "aws-cdk-lib";
import { Topic } from "aws-cdk-lib/aws-sns";
import { CfnInclude } from "aws-cdk-lib/cloudformation-include";

const app = new App();

function setting(name: string): string {
  const value: unknown = app.node.tryGetContext(name);
  if (typeof value !== "string") {
    throw new Error(`give ${name}, with --context ${name}=VALUE`);
  }
  return value;
}

const stack = new Stack(app, "Agents");
const alarms = new Topic(stack, "Alarms");
const hopgate = new CfnInclude(stack, "Hopgate", {
  templateFile: setting("template"),
  parameters: {
    CodeBucket: setting("bucket"),
    ProtectTable: setting("protect-table"),
    AlarmTopic: alarms.topicArn,
    LogRetentionDays: 30,
  },
});

// The template asks whether AlarmTopic is empty, but a condition cannot refer to
// a resource. So settle the question here.
hopgate.getCondition("HasAlarmTopic").expression = Fn.conditionEquals("yes", "yes");

for (const rule of ["E1150", "F3031", "W1001", "W1030", "W8003"]) {
  Validations.of(stack).acknowledge({
    id: `CloudFormation-Validate::${rule}`,
    reason: "The rule is about a parameter that a condition leaves unused, or the condition above.",
  });
}
