<?xml version="1.0" encoding="UTF-8"?>
<result>
<list><corp_code>90000001</corp_code><corp_name>가람반도체</corp_name><stock_code>990001</stock_code></list>
<list><corp_code>90000002</corp_code><corp_name>누리바이오</corp_name><stock_code>990002</stock_code></list>
<list><corp_code>90000003</corp_code><corp_name>다온해운</corp_name><stock_code>990003</stock_code></list>
<list><corp_code>90000004</corp_code><corp_name>라온식품</corp_name><stock_code>990004</stock_code></list>
<list><corp_code>90000005</corp_code><corp_name>마루게임즈</corp_name><stock_code>990005</stock_code></list>
</result>
