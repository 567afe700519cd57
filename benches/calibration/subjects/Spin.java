/** The calibration's CPU-bound loop as a JVM command. Its argument is the number of turns. */
public class Spin {
    /** Keeps the loop from being optimised away. */
    static volatile long result;

    public static void main(String[] arguments) {
        long state = 1;
        for (long turn = 0, turns = Long.parseLong(arguments[0]); turn < turns; turn++) {
            state = (state ^ state >>> 7) * (turn | 1);
        }
        result = state;
    }
}
