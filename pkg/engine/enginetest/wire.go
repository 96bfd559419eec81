package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// object is JSON that is only written.
type object = map[string]any

// request has the fields that the script needs from all four formats.
type request struct {
	Model    string
	Tools    []tool
	Messages []item
	Input    []item
	Contents []struct {
		Parts []struct {
			FunctionResponse *struct{ Response json.RawMessage }
		}
	}
}

type tool struct {
	Name, Type           string
	Function             *tool
	Tools                []tool
	FunctionDeclarations []tool
}

type item struct {
	Role, Type      string
	Content, Output json.RawMessage
}

func (r request) tools() []string {
	var names []string
	for _, t := range r.Tools {
		if inner := slices.Concat(t.Tools, t.FunctionDeclarations); len(inner) > 0 {
			names = append(names, request{Tools: inner}.tools()...)
		} else {
			names = append(names, cmp.Or(cmp.Or(t.Function, &t).Name, t.Type))
		}
	}
	return names
}

func (r request) results() []string {
	var results []string
	add := func(raw json.RawMessage) {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // What is not a plain string stays JSON.
		results = append(results, text)
	}
	for _, message := range slices.Concat(r.Messages, r.Input) {
		var blocks []item
		_ = json.Unmarshal(message.Content, &blocks) // Content may also be plain text.
		for _, part := range append(blocks, message) {
			if part.Role == "tool" || part.Type == "tool_result" {
				add(part.Content)
			} else if strings.HasSuffix(part.Type, "_call_output") {
				add(part.Output)
			}
		}
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				add(part.FunctionResponse.Response)
			}
		}
	}
	return results
}

// stream writes one answer as server-sent events.
type stream struct {
	w     io.Writer
	model string
	turn  int
	// whole is set for a request that wants one JSON value instead.
	whole bool
}

func (s *stream) data(value object) {
	_, _ = fmt.Fprintf(s.w, map[bool]string{false: "data: %s\n\n", true: "%s"}[s.whole], encode(value))
}

func (s *stream) event(name string, value object) {
	_, _ = fmt.Fprintf(s.w, "event: %s\n", name)
	value["type"] = name
	s.data(value)
}

func (s *stream) id(kind string) string { return fmt.Sprintf("%s_%d", kind, s.turn) }

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func formatOf(path string) func(*stream, Step) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return chatCompletions
	case strings.HasSuffix(path, "/messages"):
		return messages
	case strings.HasSuffix(path, "/responses"):
		return responses
	case strings.HasSuffix(path, ":streamGenerateContent"), strings.HasSuffix(path, ":generateContent"):
		return generateContent
	}
	return nil
}

// call is a tool call as one engine spells it.
type call struct {
	name      string
	arguments any
}

// choose picks the spelling for the kind of step. For text, the name is empty.
func (step Step) choose(mcpName string, shell, write call) call {
	if step.server == "" {
		mcpName = step.tool
	}
	switch {
	case step.tool != "" && step.arguments == nil:
		return call{mcpName, object{}}
	case step.tool != "":
		return call{mcpName, step.arguments}
	case step.command != "":
		return shell
	case step.path != "":
		return write
	}
	return call{}
}

func chatCompletions(s *stream, step Step) {
	c := step.choose(step.server+"-"+step.tool,
		call{"bash", object{"command": step.command, "description": "scripted"}}, call{"create", object{"path": step.path, "file_text": step.text}})
	delta, reason := object{"role": "assistant", "content": step.text}, "stop"
	if c.name != "" {
		function := object{"name": c.name, "arguments": encode(c.arguments)}
		delta, reason = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": s.id("call"), "type": "function", "function": function}}}, "tool_calls"
	}
	chunk := func(choice, usage object) {
		s.data(object{"id": s.id("chat"), "object": "chat.completion.chunk", "created": 1, "model": s.model, "choices": []object{choice}, "usage": usage})
	}
	chunk(object{"index": 0, "delta": delta}, nil)
	chunk(object{"index": 0, "delta": object{}, "finish_reason": reason},
		object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens})
	_, _ = io.WriteString(s.w, "data: [DONE]\n\n")
}

func messages(s *stream, step Step) {
	c := step.choose("mcp__"+step.server+"__"+step.tool,
		call{"Bash", object{"command": step.command}}, call{"Write", object{"file_path": step.path, "content": step.text}})
	if step.url != "" {
		c = call{"WebFetch", object{"url": step.url, "prompt": "Quote the page."}}
	}
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.text}, "end_turn"
	if c.name != "" {
		block = object{"type": "tool_use", "id": s.id("toolu"), "name": c.name, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": encode(c.arguments)}, "tool_use"
	}
	s.event("message_start", object{"message": object{
		"id": s.id("msg"), "type": "message", "role": "assistant", "model": s.model, "content": []object{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": 1},
	}})
	s.event("content_block_start", object{"index": 0, "content_block": block})
	s.event("content_block_delta", object{"index": 0, "delta": delta})
	s.event("content_block_stop", object{"index": 0})
	s.event("message_delta", object{"delta": object{"stop_reason": reason}, "usage": object{"output_tokens": OutputTokens}})
	s.event("message_stop", object{})
}

func responses(s *stream, step Step) {
	patch := "*** Begin Patch\n*** Add File: " + step.path + "\n+" + strings.ReplaceAll(strings.TrimSuffix(step.text, "\n"), "\n", "\n+") + "\n*** End Patch"
	// For a model that it does not know, Codex takes patches through its shell tool.
	c := step.choose(step.tool, call{"exec_command", object{"cmd": step.command}}, call{"exec_command", object{"cmd": "apply_patch <<'EOF'\n" + patch + "\nEOF"}})
	output := object{"type": "message", "id": s.id("msg"), "role": "assistant", "content": []object{{"type": "output_text", "text": step.text}}}
	if c.name != "" {
		output = object{"type": "function_call", "id": s.id("fc"), "call_id": s.id("call"), "name": c.name, "arguments": encode(c.arguments)}
	}
	if step.tool != "" {
		output["namespace"] = "mcp__" + strings.ReplaceAll(step.server, "-", "_")
	}
	s.event("response.created", object{"response": object{"id": s.id("resp")}})
	s.event("response.output_item.done", object{"output_index": 0, "item": output})
	s.event("response.completed", object{"response": object{
		"id": s.id("resp"), "model": s.model,
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}})
}

func generateContent(s *stream, step Step) {
	c := step.choose("mcp_"+step.server+"_"+step.tool,
		call{"run_shell_command", object{"command": step.command}}, call{"write_file", object{"file_path": step.path, "content": step.text}})
	part := object{"text": step.text}
	if c.name != "" {
		part = object{"functionCall": object{"name": c.name, "args": c.arguments}}
	}
	s.data(object{
		"candidates":    []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	})
}
