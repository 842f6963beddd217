import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.Arrays;
import java.util.concurrent.FutureTask;
import org.postgresql.PGConnection;

/** The scenario with the JDBC driver. scenario_test.go says what each step must give. */
public class WithJdbc {
  static Connection conn, other;
  static String step;

  public static void main(String[] steps) throws Exception {
    conn = connect();
    other = connect();
    for (String next : steps) {
      step = next;
      try {
        take();
      } catch (SQLException error) {
        say(error.getSQLState() + " " + error.getMessage().replace('\n', ' '));
      }
      conn.setAutoCommit(true);
    }
  }

  static Connection connect() throws SQLException {
    URI url = URI.create(System.getenv("URL"));
    String[] login = url.getUserInfo().split(":");
    String options = System.getenv("UNNAMED").equals("true") ? "?prepareThreshold=0" : "";
    return DriverManager.getConnection(
        "jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath() + options, login[0], login[1]);
  }

  static void take() throws Exception {
    switch (step) {
      case "parameter" -> {
        PreparedStatement query = conn.prepareStatement("select ? + 1");
        query.setInt(1, 41);
        sayAll(query.executeQuery());
      }
      case "error" -> fails(conn.createStatement(), "select missing");
      case "rollback" -> {
        conn.setAutoCommit(false);
        conn.createStatement().execute("insert into undone values (1)");
        query("select count(*) from undone");
        conn.rollback();
        query("select count(*) from undone");
      }
      case "copy" -> {
        var copy = conn.unwrap(PGConnection.class).getCopyAPI();
        var out = new StringWriter();
        copy.copyIn("copy copied from stdin", new StringReader("a\nb\nc\n"));
        copy.copyOut("copy copied to stdout", out);
        out.toString().lines().forEach(WithJdbc::say);
      }
      case "notify" -> {
        conn.createStatement().execute("listen news");
        other.createStatement().execute("notify news, 'hello'");
        var news = conn.unwrap(PGConnection.class).getNotifications(Integer.parseInt(System.getenv("PATIENCE_MS")));
        say(Arrays.stream(news).map(one -> one.getParameter()).findFirst().orElse("no notification"));
      }
      case "cancel" -> {
        Statement sleeper = conn.createStatement();
        var canceller = new FutureTask<Void>(() -> {
          other.createStatement().execute("call await_sleeper()");
          sleeper.cancel();
          return null;
        });
        new Thread(canceller).start();
        fails(sleeper, "select pg_sleep(60)");
        canceller.get();
      }
      case "batch" -> {
        PreparedStatement insert = conn.prepareStatement("insert into batched values (?)");
        for (int n = 1; n <= 3; n++) {
          insert.setInt(1, n);
          insert.addBatch();
        }
        insert.executeBatch();
        query("select sum(n) from batched");
      }
      case "setting" -> {
        conn.createStatement().execute("set nl.k = 3");
        query("show nl.k");
      }
      case "prepared" -> repeat("select * from people");
      case "question" -> repeat("-- nl: who is there?");
      case "cursor" -> {
        conn.setAutoCommit(false); // or the fetch size is ignored
        PreparedStatement question = conn.prepareStatement("-- nl: which numbers are there?");
        question.setFetchSize(2);
        sayAll(question.executeQuery());
      }
      case "ask" -> {
        PreparedStatement question = conn.prepareStatement("select * from nl.ask(?)");
        question.setString(1, System.getenv("QUESTION"));
        sayAll(question.executeQuery());
      }
      case "inspect" -> {
        query("-- nl-sql: which numbers are there?");
        query("-- nl-sql: which numbers are there?");
        query("show nl.last");
      }
      case "unanswerable" -> fails(conn.createStatement(), "-- nl: will it rain?");
      case "repair" -> script();
      case "repair_refused", "repair_committed" -> {
        conn.setAutoCommit(false); // BEGIN goes out with the first statement
        script();
        conn.commit();
      }
      default -> throw new IllegalArgumentException(step);
    }
  }

  static void repeat(String sql) throws SQLException {
    PreparedStatement query = conn.prepareStatement(sql);
    for (int run = 0; run < 14; run++) {
      conn.setAutoCommit(run < 7);
      ResultSet row = query.executeQuery();
      row.next();
      sayPerson(row, "name");
    }
  }

  static void script() {
    for (String sql : System.getenv("SCRIPT_" + step).split("\n")) {
      try (PreparedStatement statement = conn.prepareStatement(sql.replace("$1", "?"))) {
        statement.setInt(1, 7);
        ResultSet rows = statement.execute() ? statement.getResultSet() : null;
        while (rows != null && rows.next()) {
          sayPerson(rows, "nmae");
        }
      } catch (SQLException error) {
        say(error.getSQLState());
      }
    }
  }

  static void sayPerson(ResultSet row, String nameLabel) throws SQLException {
    say(String.format("%s|%s|%s|%s|%s|%s",
        (Integer) row.getObject("id"), (String) row.getObject(nameLabel), (BigDecimal) row.getObject("balance"),
        ((Timestamp) row.getObject("joined")).toLocalDateTime(), (Boolean) row.getObject("active"), row.getObject("nickname")));
  }

  static void fails(Statement statement, String sql) throws SQLException {
    try {
      statement.execute(sql);
    } catch (SQLException error) {
      say(error.getSQLState());
    }
    query("select 1");
  }

  static void query(String sql) throws SQLException {
    sayAll(conn.createStatement().executeQuery(sql));
  }

  static void sayAll(ResultSet rows) throws SQLException {
    while (rows.next()) {
      say(rows.getString(1));
    }
  }

  static void say(String line) {
    System.out.println(step + ": " + line);
  }
}
