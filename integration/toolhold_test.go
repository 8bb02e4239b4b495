package integration

import (
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

var refundTool = callTool("refund_order", `{"order":7}`)

func TestAHeldToolCallBecomesATaskWhereItsClientTakesOne(t *testing.T) {
	w, ops := approvalWorld(t, "", toolCrew)
	call := stateless(refundTool, takesTasks)
	about := func(method string, task toolAnswer, options ...option) toolAnswer {
		return w.mcp(stateless(rpc(method, `{"taskId":`+task.get("result", "taskId").String()+`}`), takesTasks), options...)
	}
	await := func(task toolAnswer, status string) (now toolAnswer) {
		w.eventually("the task is "+status, func() bool {
			now = about("tasks/get", task)
			return now.get("result", "status").Text() == status
		})
		return now
	}
	w.peer.answersBy(map[string]string{"server/discover": `{"capabilities":{"tools":{}}}`})
	contains(t, "the server's capabilities", w.mcp(stateless(rpc("server/discover", "{}"), takesTasks)).body, "io.modelcontextprotocol/tasks")

	approved := w.mcp(call, header("Mcp-Method", "tools/call"), header("Mcp-Name", "refund_order")).done()
	contains(t, "the answer", approved.body, `"resultType":"task"`, `"status":"working"`, "waiting for approval")
	about("tasks/get", approved, w.as("writer")).refused(200, "A2A_TASK_NOT_FOUND")
	w.peer.wantCalls(1)
	w.decide(ops.link(), "approve", "")
	equal(t, "the task's result", await(approved, "completed").get("result", "result").String(), toolDone)
	equal(t, "the server's Mcp-Name", w.peer.last().Header.Get("Mcp-Name"), "refund_order")

	denied := w.mcp(call).done()
	w.decide(ops.link(), "deny", "")
	contains(t, "a denied task", await(denied, "completed").get("result", "result"), `"isError":true`, "A2A_APPROVAL_DENIED")
	cancelled := w.mcp(call).done()
	ops.link()
	about("tasks/cancel", cancelled).ok()
	await(cancelled, "cancelled")
	w.peer.wantCalls(2)

	w.peer.answersBy(map[string]string{
		"tools/call": `{"resultType":"task","taskId":"theirs","status":"working"}`, "tasks/get": `{"taskId":"theirs","status":"input_required"}`,
	})
	slow := w.mcp(call).done()
	w.decide(ops.link(), "approve", "")
	equal(t, "the name of a task that the server has taken over", await(slow, "input_required").get("result", "taskId"), slow.get("result", "taskId"))
	equal(t, "its name at the server", w.peer.last().body.Get("params", "taskId").Text(), "theirs")
}

func TestTwoEqualToolCallsAreTwoCalls(t *testing.T) {
	w, ops := approvalWorld(t, "", toolCrew)
	w.peer.answers(toolDone)
	for range 2 {
		held := w.holdTool(refundTool)
		w.decide(ops.link(), "approve", "")
		(<-held).done()
	}
	w.peer.wantCalls(2)
}

func TestAHeldToolCallThatItsClientCancelsIsNeverSent(t *testing.T) {
	w, ops := approvalWorld(t, "", toolCrew)
	w.peer.answersBy(nil)
	session := w.connect()
	held, link := w.holdTool(refundTool, session), ops.link()
	cancel := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + rawjson.MustParse(refundTool).Get("id").String() + `}}`
	equal(t, "the cancellation", w.mcp(cancel, session).status, 202)
	w.decide(link, "approve", "")
	(<-held).stopped("A2A_CALLER_GONE")
	w.peer.wantCalls(2)
}
