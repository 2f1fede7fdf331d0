import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import tercet.sdk.*;
import tercet.sdk.api.*;
import tercet.sdk.model.*;

class Tour {
  public static void main(String[] arguments) throws Exception {
    String url = System.getenv("TERCET_URL");
    var client = new Tercet(url, new ClientCredentials(url, "billing", "SECRET")).agent("planner", System.getenv("PLANNER_URL"));
    var request = new GoalRequest().goal("greet Zo\u00eb");
    Task task = client.waitFor(new PlannerApi(client).runGoal(request, null, null, null).getTaskId(), Duration.ofMinutes(1));
    System.out.println(task.getTaskId() + " " + task.getStatus() + " " + task.getOutput().equals(Map.of("name", "Zo\u00eb")));
    System.out.println(new PlannerApi(client).dryRunGoal(request).getPlaybook());
    String uri = new FilesApi(client).uploadFile("a.txt", Files.writeString(Path.of("a.txt"), "bytes").toFile(), null).getUri();
    System.out.println(Files.readString(new FilesApi(client).downloadFile(uri.split("/")[3]).toPath()));
    System.out.println(new ExecutorApi(client).listTools(null, null).getTools().stream().anyMatch(tool -> tool.getName().equals("echo")));
    System.out.println(new TasksApi(client).taskEvents(task.getTaskId(), null).contains("\"succeeded\""));
    var silent = new Tercet(System.getenv("SILENT_URL"), "token").timeout(Duration.ofMillis(200)).retryFor(Duration.ZERO);
    for (Tercet refusing : List.of(client, silent)) {
      try {
        new PlannerApi(refusing).runGoal(new GoalRequest().playbook("gret"), null, null, null);
      } catch (TercetException cause) {
        System.out.println(cause.status + " " + cause.code + " " + cause.errors.size());
      }
    }
  }
}
